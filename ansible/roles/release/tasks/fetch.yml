- name: Making the folder for releases
  ansible.builtin.file: {path: /var/cache/sluice, state: directory, mode: "755"}

- name: Fetching and verifying a release
  tags: slow
  ansible.builtin.get_url:
    url: "{{ releases[item].url }}"
    checksum: sha256:{{ releases[item].sha256 }}
    dest: /var/cache/sluice/{{ item }}.{{ release_type | default('deb') }}
    mode: "644"
    timeout: 60
  loop: "{{ release_names }}"
