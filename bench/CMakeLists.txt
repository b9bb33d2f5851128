# Linked statically, so that it can be copied to another machine on its own.
add_executable(jetfuse_bench main.c cases.c job.c data.c timing.c)
target_link_libraries(jetfuse_bench PRIVATE jetfuse_static m)

# For fit_costs.py. It reaches into the planner.
add_executable(jetfuse_estimate estimate.c cases.c job.c data.c)
target_link_libraries(jetfuse_estimate PRIVATE jetfuse_objects)
target_link_options(jetfuse_estimate PRIVATE LINKER:--wrap=cuda_costs,--wrap=schedule_create)
