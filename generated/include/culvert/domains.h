#ifndef CULVERT_DOMAINS_H
#define CULVERT_DOMAINS_H

typedef enum cul_domain {
    CUL_DOMAIN_NONE = 0,
    CUL_DOMAIN_CULVERT = 1,
    CUL_DOMAIN_CUDA = 2,
    CUL_DOMAIN_CUDART = 3,
    CUL_DOMAIN_NVRTC = 4,
    CUL_DOMAIN_NVJITLINK = 5,
    CUL_DOMAIN_NVML = 6
} cul_domain;

#endif
