<input_template>
  <file_info>
    <number>0</number>
  </file_info>
  <workunit>
    <file_ref><file_number>0</file_number><open_name>work_unit.sah</open_name></file_ref>
  </workunit>
</input_template>
