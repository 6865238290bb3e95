# A prolog that is missing would drain every node that a job comes to.
- name: Looking for the cluster file's scripts
  ansible.builtin.command:
    argv: "{{ ['ls', '-d', '--'] + scripts }}"
  vars:
    scripts: >-
      {{ hooks.prolog | default([]) + hooks.epilog | default([]) + hooks.taskProlog | default([])
         + hooks.taskEpilog | default([]) + health.scripts | default([]) }}
  changed_when: false
  when: is_node and scripts | length > 0

- name: Keeping the cluster file's settings
  ansible.builtin.copy: {dest: /etc/slurm/sluice.json, content: "{{ site.settings | to_nice_json }}\n", mode: "644"}
  when: site.settings | length > 0 or sluice_given_settings | length > 0

- name: Installing the prolog, epilog and health checks
  ansible.builtin.copy: {src: sluice-upkeep, dest: /usr/local/sbin/sluice-upkeep, mode: "755"}
  when: is_node and (hooks or health) | length > 0
