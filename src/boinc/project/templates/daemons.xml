<daemons>
  <daemon>
    <cmd>script_validator --app {app} --credit_from_wu --init_script waterhole_check --compare_script waterhole_compare</cmd>
  </daemon>
  <daemon>
    <cmd>script_assimilator --app {app} --script waterhole_assimilate</cmd>
  </daemon>
</daemons>
