#!/usr/bin/env bash
# Makes a data folder in which a BOINC client holds one task, wu1_0, and talks only to loopback.
#
#   scripts/boinc-test-folder.sh DATA PORT WORK_UNIT [PLAN_CLASS]
#   waterhole boinc install DATA/projects/127.0.0.1_PORT
#   boinc --dir DATA --gui_rpc_unix_domain
#
# The client uploads and reports to http://127.0.0.1:PORT/, as tests/boinc/server.rs expects.
set -euo pipefail
data=${1:?usage: $0 DATA PORT WORK_UNIT [PLAN_CLASS]} port=$2 unit=$3 plan_class=${4:-}
url=http://127.0.0.1:$port/

mkdir -p "$data/projects/127.0.0.1_$port"
cp "$unit" "$data/projects/127.0.0.1_$port/wu1"
size=$(wc -c <"$unit")
cd "$data"

echo test >gui_rpc_auth.cfg

cat >"account_127.0.0.1_$port.xml" <<END
<account>
  <master_url>$url</master_url>
  <authenticator>secret-authenticator</authenticator>
</account>
END

# The first two options keep the client from calling outside sites. The last keeps a task from
# starving beside other tests at its usual idle priority.
cat >cc_config.xml <<END
<cc_config>
  <log_flags><task_debug>1</task_debug><checkpoint_debug>1</checkpoint_debug></log_flags>
  <options>
    <dont_contact_ref_site>1</dont_contact_ref_site>
    <no_info_fetch>1</no_info_fetch>
    <skip_cpu_benchmarks>1</skip_cpu_benchmarks>
    <allow_multiple_clients>1</allow_multiple_clients>
    <report_results_immediately>1</report_results_immediately>
    <no_priority_change>1</no_priority_change>
  </options>
</cc_config>
END

cat >global_prefs_override.xml <<END
<global_preferences>
  <suspend_cpu_usage>0</suspend_cpu_usage>
  <run_on_batteries>1</run_on_batteries>
  <run_if_user_active>1</run_if_user_active>
  <run_gpu_if_user_active>1</run_gpu_if_user_active>
  <disk_max_used_pct>100</disk_max_used_pct>
  <disk_min_free_gb>0</disk_min_free_gb>
  <disk_interval>1</disk_interval>
  <leave_apps_in_memory>1</leave_apps_in_memory>
</global_preferences>
END

cat >client_state.xml <<END
<client_state>
<project>
  <master_url>$url</master_url>
  <scheduler_url>${url}cgi</scheduler_url>
</project>
<file><name>wu1</name><nbytes>$size</nbytes><status>1</status></file>
<file>
  <name>wu1_0_0</name><max_nbytes>1048576</max_nbytes><upload_url>${url}upload</upload_url>
</file>
<workunit>
  <name>wu1</name><app_name>setiathome_v8</app_name><version_num>900</version_num>
  <rsc_fpops_est>1e11</rsc_fpops_est><rsc_fpops_bound>1e16</rsc_fpops_bound>
  <rsc_memory_bound>5e8</rsc_memory_bound><rsc_disk_bound>3e7</rsc_disk_bound>
  <file_ref><file_name>wu1</file_name><open_name>work_unit.sah</open_name></file_ref>
</workunit>
<result>
  <name>wu1_0</name><wu_name>wu1</wu_name><version_num>900</version_num>
  <platform>$(uname -m | sed 's/x86_64/&-pc/; s/aarch64/&-unknown/')-linux-gnu</platform>
  <plan_class>$plan_class</plan_class>
  <state>2</state><report_deadline>4000000000</report_deadline>
  <file_ref><file_name>wu1_0_0</file_name><open_name>result.sah</open_name></file_ref>
</result>
</client_state>
END
