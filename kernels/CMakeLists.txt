include(embed.cmake)

# Integers of one width share their kernels, as do min and max, and the bitwise operators.
set(integers u8 u16 u32 u64)
set(numbers ${integers} f16 bf16 f32 f64)

set(other_folds "")
culvert_instances(other_folds "product<%>" ${numbers})
culvert_instances(other_folds "extreme<%>" ${numbers})
culvert_instances(other_folds "bitwise<%>" ${integers})

# Sums have fatbins of their own, so that the commonest calls load little.
foreach(kernel scan segmented_reduce reduce_by_key)
    set(sums "")
    culvert_instances(sums "${kernel}<sum<%>>" u8 f16 bf16)
    culvert_instances(sums "${kernel}<sum<%>,widened<%>>" u16 u32 u64 f32 f64)
    culvert_add_kernels(${kernel}.cuh ${sums})
    set(others "")
    culvert_instances(others "${kernel}<%>" ${other_folds})
    culvert_add_kernels(${kernel}.cuh ${others})
endforeach()

culvert_instances(sum_reducers "integer_sum<%>" ${integers})
culvert_instances(sum_reducers "float_sum<%,f32>" f16 bf16 f32)
culvert_instances(sum_reducers "float_sum<%,f64>" f16 bf16 f32 f64)
culvert_instances(other_reducers "total_of<%>" ${other_folds})
foreach(kernel reduce long_segments)
    set(sums "")
    culvert_instances(sums "${kernel}<%>" ${sum_reducers})
    culvert_add_kernels(${kernel}.cuh ${sums})
    set(others "")
    culvert_instances(others "${kernel}<%>" ${other_reducers})
    culvert_add_kernels(${kernel}.cuh ${others})
endforeach()

culvert_instances(arg_extremes "reduce<arg_extreme<%>>" ${numbers})
culvert_add_kernels(reduce.cuh ${arg_extremes})

culvert_instances(selects "select<%>" ${integers})
culvert_add_kernels(select.cuh ${selects})
culvert_add_kernels(runs.cuh run_lengths)

culvert_instances(histograms "histogram<integer_bins<%>>" ${integers})
culvert_instances(histograms "histogram<float_bins<%>>" f16 bf16 f32 f64)
culvert_instances(histograms "histogram<edge_bins<%>>" ${numbers})
culvert_add_kernels(histogram.cuh ${histograms})

culvert_instances(combines "combine<sum<%>>" ${numbers})
culvert_instances(combines "combine<%>" ${other_folds})
culvert_add_kernels(transform.cuh ${combines})

culvert_instances(sequences "sequence<%>" ${numbers})
culvert_add_kernels(fill.cuh fill sleep ${sequences})

culvert_instances(permutes "permute<%>" 1 2 4 8 16)
culvert_add_kernels(permute.cuh ${permutes})

culvert_instances(searches "bounds<%>" ${numbers})
culvert_add_kernels(bounds.cuh ${searches})

culvert_add_subfolders()
culvert_embed_kernels()
