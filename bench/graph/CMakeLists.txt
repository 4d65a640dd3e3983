culvert_add_benchmark(bench_replay SOURCES replay.c)
