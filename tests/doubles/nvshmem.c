/* VERSION_CODE is major * 10000 + minor * 100 + patch level. */
void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch)
{
    *major = VERSION_CODE / 10000;
    *minor = VERSION_CODE / 100 % 100;
    *patch = VERSION_CODE % 100;
}
