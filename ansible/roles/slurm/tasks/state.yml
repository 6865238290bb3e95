- name: Making the controller's state folder
  ansible.builtin.file: {path: "{{ state_folder }}", state: directory, owner: slurm, group: slurm, mode: "700"}

- name: Moving the queue to its new folder
  ansible.builtin.shell:
    cmd: systemctl stop slurmctld && cp -a {{ here.state_folder | quote }}/. {{ state_folder | quote }}
  when: is_first_controller and here.state_folder not in ['', state_folder]

- name: Letting the controller wait for its storage
  ansible.builtin.copy:
    dest: /etc/systemd/system/slurmctld.service.d/
    src: sluice.conf
    mode: "644"

# A backup that has a folder of its own would take over with an empty queue.
- name: Marking the state folder
  ansible.builtin.copy: {dest: "{{ state_folder }}/.sluice", content: "{{ sluice_cluster }}", mode: "600"}
  when: is_first_controller and members.backup | length > 0

- name: Checking that both controllers have the same state folder
  ansible.builtin.wait_for:
    path: "{{ state_folder }}/.sluice"
    timeout: 70
    msg: "{{ state_folder }} is not the folder that {{ members.controller[0] }} has there"
  when: not is_first_controller
