# One image for each key width, so that they build side by side and a program loads only its own.
foreach(key u8 u16 u32 u64)
    culvert_add_kernels(sort/engine.cuh
        "sorting::engine<${key},false>" "sorting::engine<${key},true>")
endforeach()

set(instances "")
culvert_instances(instances "sorting::small<%>" u8 u16 u32 u64)
culvert_add_kernels(sort/small.cuh ${instances})

set(instances "")
culvert_instances(instances "sorting::narrow<%,false>" u8 u16)
culvert_instances(instances "sorting::narrow<%,true>" u8 u16)
culvert_add_kernels(sort/narrow.cuh ${instances})

set(instances sorting::plan_windows)
culvert_instances(instances "sorting::windows<%,false>" u8 u16 u32 u64)
culvert_instances(instances "sorting::windows<%,true>" u8 u16 u32 u64)
culvert_add_kernels(sort/windows.cuh ${instances})

set(instances "")
culvert_instances(instances "sorting::top::few<%,false>" u8 u16 u32)
culvert_instances(instances "sorting::top::few<%,true>" u32 u64)
culvert_add_kernels(sort/top/few.cuh ${instances})

set(instances "")
culvert_instances(instances "sorting::top::cut<%>" u8 u16 u32 u64)
culvert_add_kernels(sort/top/cut.cuh ${instances})

set(orders "")
culvert_instances(orders "sorting::merging::by_integer<%>" u8 u16 u32 u64)
culvert_instances(orders "sorting::merging::by_float<%>" u16 u32 u64)
set(instances "")
# The items for each thread are those that src/algorithms/sort/merging.c chooses.
set(plain_items 28 30 31 17 30 31 17)
set(indexed_items 17 17 17 11 17 17 11)
foreach(order plain indexed IN ZIP_LISTS orders plain_items indexed_items)
    list(APPEND instances "sorting::merging::find_tiles<${order}>"
        "sorting::merging::merge_tiles<${order},${plain},false>"
        "sorting::merging::merge_tiles<${order},${indexed},true>")
endforeach()
culvert_add_kernels(sort/merge/kernels.cuh ${instances})
