<app>
  <name>{app}</name>
  <user_friendly_name>Search for radio signals</user_friendly_name>
</app>
