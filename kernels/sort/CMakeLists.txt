# One image for each key width, so that they build side by side and a program loads only its own.
foreach(key u8 u16 u32 u64)
    culvert_add_kernels(sort/engine.cuh
        "sorting::engine<${key},false>" "sorting::engine<${key},true>")
endforeach()

set(instances sorting::plan_windows)
culvert_instances(instances "sorting::windows<%,false>" u8 u16 u32 u64)
culvert_instances(instances "sorting::windows<%,true>" u8 u16 u32 u64)
culvert_add_kernels(sort/windows.cuh ${instances})

set(instances "")
culvert_instances(instances "sorting::top<%>" u8 u16 u32 u64)
culvert_instances(instances "sorting::fetch_listed<%>" u8 u16 u32 u64)
culvert_add_kernels(sort/top.cuh ${instances})

set(instances "")
foreach(key u8 u16 u32 u64)
    foreach(indexed false true)
        set(order "sorting::by_code<${key},${indexed}>")
        set(items 17)
        if(key STREQUAL u64 AND indexed)
            set(items 11)
        endif()
        list(APPEND instances
            "sorting::find_tiles<${order}>" "sorting::merge_tiles<${order},${items},${indexed}>")
    endforeach()
endforeach()
culvert_add_kernels(sort/merge.cuh ${instances})
