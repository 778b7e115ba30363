<app>
  <name>{app}</name>
  <user_friendly_name>MultiBeam search</user_friendly_name>
</app>
