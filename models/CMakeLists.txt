add_subdirectory(services/cassandra)
add_subdirectory(services/jmx)
add_subdirectory(repair)
add_subdirectory(backfill)
