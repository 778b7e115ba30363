<version>
  <file><physical_name>{program}</physical_name><main_program/><gzip/></file>
  <api_version>{api_version}</api_version>
</version>
