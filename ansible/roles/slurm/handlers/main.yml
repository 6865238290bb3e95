# Running jobs outlive both, and a new node needs more than `scontrol reconfigure`.
- name: Restarting the controllers
  ansible.builtin.systemd: {name: slurmctld, state: restarted, daemon_reload: true}
  when: is_controller
  listen: Slurm's configuration

- name: Restarting the nodes' daemons
  ansible.builtin.systemd: {name: slurmd, state: restarted}
  when: is_node
  listen: Slurm's configuration
