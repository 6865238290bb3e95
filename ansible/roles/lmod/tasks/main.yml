# On the file server, since root cannot write there from elsewhere.
- name: Making the shared module folder
  ansible.builtin.command:
    argv: [install, -d, -m, "755", "{{ sluice_apps_folder }}/modules"]
    creates: "{{ sluice_apps_folder }}/modules"
  when: "'nfs' not in parts or inventory_hostname in members.nfs"

- name: Telling Lmod of the module folder
  ansible.builtin.lineinfile:
    path: /etc/lmod/modulespath
    line: "{{ sluice_apps_folder }}/modules"
    insertbefore: BOF
