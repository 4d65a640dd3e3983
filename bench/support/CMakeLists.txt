add_library(culvert_bench_support STATIC bench.c)
target_include_directories(culvert_bench_support PUBLIC "${PROJECT_SOURCE_DIR}/bench")
