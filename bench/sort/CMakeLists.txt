culvert_add_benchmark(bench_sort SOURCES sort.cu peer_radix.cu peer_segmented.cu)

culvert_add_benchmark(bench_top_merge SOURCES top_merge.cu peer_merge.cu peer_radix.cu peer_top.cu)
