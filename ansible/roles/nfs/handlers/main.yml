- name: Reloading the exports
  ansible.builtin.command: exportfs -ra
