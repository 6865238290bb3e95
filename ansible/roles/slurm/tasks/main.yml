- name: Stopping a controller that is no longer the backup
  ansible.builtin.shell: |
    systemctl --quiet is-enabled slurmctld || systemctl --quiet is-active slurmctld || exit 0
    systemctl disable --now slurmctld && echo changed
  register: spare_stop
  changed_when: spare_stop.stdout == 'changed'
  when: inventory_hostname in members.spare

# Before slurm.conf names the folder, so that a run that is cut off loses no job.
- ansible.builtin.import_tasks: state.yml
  when: is_controller

- name: Configuring Slurm
  ansible.builtin.template: {src: "{{ item }}.j2", dest: "/etc/slurm/{{ item }}", mode: "644"}
  loop: "{{ ['slurm.conf'] + (['gres.conf', 'cgroup.conf'] if is_node else []) }}"

- ansible.builtin.import_tasks: accounting.yml
  when: is_first_controller

# Running jobs outlive both restarts, and a new node needs more than `scontrol reconfigure`.
- name: Starting the controllers
  sluice_service:
    name: slurmctld
    files: [/etc/slurm/slurm.conf, /etc/systemd/system/slurmctld.service.d/sluice.conf]
  when: is_controller

- name: Starting the nodes' daemons
  sluice_service:
    name: slurmd
    files:
      - /etc/slurm/slurm.conf
      - /etc/slurm/gres.conf
      - /etc/slurm/cgroup.conf
      - /etc/slurm/plugstack.conf
      - /usr/local/lib/slurm/pyxis.built
  when: is_node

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
