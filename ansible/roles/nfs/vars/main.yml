shares: >-
  {{ [{'path': '/home', 'hosts': site.hosts, 'root': 'root_squash'},
      {'path': sluice_apps_folder, 'hosts': site.hosts, 'root': 'root_squash'}]
     + ([{'path': state_folder, 'hosts': site.controllers, 'root': 'no_root_squash'}] if state_is_on_nfs else []) }}
is_server: "{{ inventory_hostname in members.nfs }}"
my_shares: "{{ shares if is_controller else shares[:2] }}"
