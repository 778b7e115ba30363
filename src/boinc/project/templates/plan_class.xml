  <plan_class>
    <name>{name}</name>
    {demands}
    <min_gpu_ram_mb>{gpu_memory_mib}</min_gpu_ram_mb>
    <gpu_ram_used_mb>{gpu_memory_mib}</gpu_ram_used_mb>
    <cpu_frac>0.01</cpu_frac>
    <avg_ncpus>{cpus_beside_gpu}</avg_ncpus>
  </plan_class>
