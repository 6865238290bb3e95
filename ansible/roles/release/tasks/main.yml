# Installs the makers' packages that release_names lists.
- ansible.builtin.import_tasks: fetch.yml

- name: Installing a release
  ansible.builtin.apt: {deb: "/var/cache/sluice/{{ item }}.deb", lock_timeout: 600, policy_rc_d: 101}
  loop: "{{ release_names }}"
