- ansible.builtin.include_role: {name: release}
  vars: {release_names: [apptainer]}
  when: is_node or inventory_hostname in members.login
