culvert_add_benchmark(bench_sort SOURCES sort.cu peer_others.cu peer_radix.cu)
