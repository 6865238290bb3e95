- name: Making the shared folders
  ansible.builtin.command:
    argv: [mkdir, -p, -m, "755", "{{ item }}"]
    creates: "{{ item }}"
  loop: "{{ (shares if is_server else my_shares) | map(attribute='path') | list + (['/etc/exports.d'] if is_server else []) }}"

- name: Exporting the shared folders
  ansible.builtin.template: {src: exports.j2, dest: /etc/exports.d/sluice.exports, mode: "644"}
  when: is_server

- name: Starting the NFS server
  ansible.builtin.systemd: {name: nfs-server, state: started, enabled: true}
  when: is_server

- name: Reloading the exports
  ansible.builtin.command: exportfs -ra
  changed_when: false
  when: is_server

- name: Mounting the shared folders
  tags: slow
  ansible.builtin.command:
    argv: [mount, -t, nfs4, -o, hard, "{{ site.nfs.address }}:{{ item.path }}", "{{ item.path }}"]
  loop: "{{ my_shares }}"
  when: not is_server and here.mounts.get(item.path) != site.nfs.address ~ ':' ~ item.path

# Only after they have been mounted once, so that no host is left with a boot that waits for them in vain.
- name: Mounting the shared folders at boot
  ansible.builtin.blockinfile:
    path: /etc/fstab
    marker: "# {mark} sluice"
    block: |
      {% for share in my_shares %}
      {{ site.nfs.address }}:{{ share.path }} {{ share.path }} nfs4 hard,_netdev 0 0
      {% endfor %}
  when: not is_server
