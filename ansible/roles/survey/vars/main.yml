switches:
  high_availability: "{{ sluice_high_availability | bool }}"
  nfs: "{{ sluice_nfs | bool }}"
  lmod: "{{ sluice_lmod | bool }}"
  hooks: "{{ sluice_hooks | bool }}"
  health: "{{ sluice_health | bool }}"
  prometheus: "{{ sluice_prometheus | bool }}"
  grafana: "{{ sluice_grafana | bool }}"
  rsyslog: "{{ sluice_rsyslog | bool }}"
  enroot: "{{ sluice_enroot | bool }}"
  apptainer: "{{ sluice_apptainer | bool }}"
  ondemand: "{{ sluice_ondemand | bool }}"

releases:
  grafana: {part: grafana, url: "{{ sluice_grafana_url }}", sha256: "{{ sluice_grafana_sha256 }}"}
  enroot: {part: enroot, url: "{{ sluice_enroot_url }}", sha256: "{{ sluice_enroot_sha256 }}"}
  enroot_caps: {part: enroot, url: "{{ sluice_enroot_caps_url }}", sha256: "{{ sluice_enroot_caps_sha256 }}"}
  pyxis: {part: enroot, url: "{{ sluice_pyxis_url }}", sha256: "{{ sluice_pyxis_sha256 }}"}
  apptainer: {part: apptainer, url: "{{ sluice_apptainer_url }}", sha256: "{{ sluice_apptainer_sha256 }}"}
  ondemand: {part: ondemand, url: "{{ sluice_ondemand_url }}", sha256: "{{ sluice_ondemand_sha256 }}"}

masters: "{{ groups['slurm-master'] }}"
is_controller: "{{ inventory_hostname in members.controller + members.backup }}"
is_first_controller: "{{ inventory_hostname in members.controller }}"
is_node: "{{ inventory_hostname in members.node }}"
is_metric_host: "{{ inventory_hostname in members.metric }}"

packages: >-
  {{ ['munge', 'slurm-client']
     + (['slurmctld'] if is_controller else [])
     + (['slurmdbd', 'mariadb-server'] if is_first_controller else [])
     + (['slurmd', 'dbus'] if is_node else [])
     + (['nfs-common'] if 'nfs' in parts else [])
     + (['nfs-kernel-server'] if inventory_hostname in members.nfs else [])
     + (['lmod'] if 'lmod' in parts else [])
     + (['rsyslog', 'logrotate'] if 'rsyslog' in parts else [])
     + (['prometheus-node-exporter'] if 'prometheus' in parts else [])
     + (['prometheus'] if 'prometheus' in parts and is_metric_host else [])
     + (['gcc', 'make', 'libc6-dev', 'libslurm-dev'] if 'enroot' in parts else []) }}

state_is_on_nfs: "{{ 'high_availability' in parts and not sluice_state_folder }}"
state_folder: "{{ sluice_state_folder or ('/var/lib/slurm/shared' if state_is_on_nfs else '/var/lib/slurm/slurmctld') }}"
hooks: "{{ site.settings.hooks | default({}) if 'hooks' in parts else {} }}"
health: "{{ site.settings.health | default({}) if 'health' in parts else {} }}"
banner: "# Written by sluice, whose next deployment undoes any change."
