culvert_add_benchmark(bench_pools SOURCES pools.cu)
culvert_add_data(torch_pool.cpp build_torch_pool)
