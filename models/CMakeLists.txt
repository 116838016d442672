add_subdirectory(services/cassandra)
