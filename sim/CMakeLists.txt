add_subdirectory(env)
add_subdirectory(simulator)
add_subdirectory(results)
