#include "gpu/runner/batch.h"

static bool is_alike(const struct launch_batch *batch, const struct seat *seat)
{
    const struct seat *newest = &batch->newest;
    return seat->module != 0 && seat->module == newest->module && seat->lender == newest->lender &&
           seat->account == newest->account;
}

bool batch_admits(const struct launch_batch *batch, const struct seat *seat)
{
    return is_alike(batch, seat) && batch->is_brief && !batch->is_closed &&
           !(batch->taken >> batch->next_ticket % BATCH_SEATS & 1);
}

void batch_enter(struct launch_batch *batch, struct seat *seat)
{
    batch->is_brief &= is_alike(batch, seat);
    batch->newest = *seat;
    seat->ticket = batch->next_ticket++;
    seat->has_joined = batch->taken;
    batch->is_closed = false;
    batch->sent &= batch->taken;
    batch->suspects &= batch->taken;
    batch->taken |= seat_bit(seat);
}

uint32_t batch_ahead_of(const struct launch_batch *batch, const struct seat *seat)
{
    uint64_t later = (((uint64_t)1 << (batch->next_ticket - seat->ticket)) - 1)
                     << seat_number(seat);
    return batch->taken & ~(uint32_t)(later | later >> BATCH_SEATS);
}

bool batch_lets_follow(const struct launch_batch *batch, const struct seat *seat)
{
    uint32_t ahead = batch_ahead_of(batch, seat);
    return ahead == batch->sent && !(batch->suspects & (ahead | seat_bit(seat)));
}
