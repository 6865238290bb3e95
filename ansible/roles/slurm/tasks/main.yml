# Before slurm.conf names the folder, so that a run that is cut off loses no job.
- ansible.builtin.import_tasks: state.yml
  when: is_controller

- name: Configuring Slurm
  ansible.builtin.template: {src: "{{ item }}.j2", dest: "/etc/slurm/{{ item }}", mode: "644"}
  loop: "{{ ['slurm.conf'] + (['gres.conf', 'cgroup.conf'] if is_node else []) }}"
  notify: Slurm's configuration

- ansible.builtin.import_tasks: accounting.yml
  when: is_first_controller

- ansible.builtin.meta: flush_handlers

- name: Starting Slurm
  ansible.builtin.systemd: {name: "{{ item }}", state: started, enabled: true}
  loop: "{{ (['slurmctld'] if is_controller else []) + (['slurmd'] if is_node else []) }}"

- name: Waiting for the nodes to register
  tags: slow
  ansible.builtin.shell: |
    deadline=$(($(date +%s) + 120))
    while [ "$(date +%s)" -lt "$deadline" ]; do
      states=$(sinfo --all --noheader --format='%N %T' 2>&1) && ! echo "$states" | grep -qE ' unknown|\*$' && exit
      sleep 1
    done
    echo "$states: see /var/log/slurm on these hosts, their clocks, and whether ports 6817 to 6819 are open" >&2
    exit 1
  changed_when: false
  when: is_first_controller
