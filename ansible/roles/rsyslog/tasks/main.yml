# Ubuntu's rsyslog does not run as root, and cannot make it.
- name: Making the central log's folder
  ansible.builtin.file:
    path: /var/log/cluster
    state: directory
    owner: "{{ 'syslog' if here.distribution == 'ubuntu' else 'root' }}"
    group: adm
    mode: "750"
  when: is_metric_host

- name: Rotating the central log
  ansible.builtin.copy: {src: logrotate, dest: /etc/logrotate.d/sluice, mode: "644"}
  when: is_metric_host

- name: Configuring the central log
  ansible.builtin.template:
    src: "{{ 'server' if is_metric_host else 'client' }}.conf.j2"
    dest: /etc/rsyslog.d/30-sluice.conf
    mode: "644"

- name: Starting rsyslog
  sluice_service:
    name: rsyslog
    files: [/etc/rsyslog.d/30-sluice.conf]
