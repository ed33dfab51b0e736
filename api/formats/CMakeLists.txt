target_sources(api PRIVATE
    codec.c
    decoder.c
    element_stream.c
    encoder.c
    format.c
    json_list.c
    json_parser.c
    json_reader.c
    json_writer.c
    nested.c
    npy.c
    npy_header.c
    number_text.c
    raw.c
    shortest.c
)
