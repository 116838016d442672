add_subdirectory(env)
add_subdirectory(simulator)
