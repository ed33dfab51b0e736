pkg_check_modules(Sqlite REQUIRED IMPORTED_TARGET sqlite3)

target_sources(server PRIVATE
    database.c
    journal.c
    records.c
)
target_link_libraries(server PRIVATE PkgConfig::Sqlite)
