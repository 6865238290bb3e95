# Every variable that an inventory may set. docs/deploy.md describes them.
sluice_nfs: true
sluice_lmod: true
sluice_hooks: true
sluice_health: true
sluice_prometheus: true
sluice_rsyslog: true
sluice_high_availability: false
sluice_grafana: false
sluice_enroot: false
sluice_apptainer: false
sluice_ondemand: false

sluice_address: ""
sluice_features: ""
sluice_apps_folder: /sw
sluice_state_folder: ""
sluice_takeover_seconds: 60
sluice_confine: true
sluice_slurm_conf: ""
sluice_prometheus_listen: 127.0.0.1:9090
sluice_ondemand_portal: {}

sluice_grafana_url: https://dl.grafana.com/oss/release/grafana_11.6.0_{{ here.architecture }}.deb
sluice_grafana_sha256: ""
sluice_enroot_url: https://github.com/NVIDIA/enroot/releases/download/v3.5.0/enroot_3.5.0-1_{{ here.architecture }}.deb
sluice_enroot_sha256: ""
sluice_enroot_caps_url: https://github.com/NVIDIA/enroot/releases/download/v3.5.0/enroot+caps_3.5.0-1_{{ here.architecture }}.deb
sluice_enroot_caps_sha256: ""
sluice_pyxis_url: https://github.com/NVIDIA/pyxis/archive/refs/tags/v0.24.0.tar.gz
sluice_pyxis_sha256: 9c4cdb79a67301d8ea05951aa4d2c205f40cf6145e338214b0191add8b36d6c4
sluice_apptainer_url: https://github.com/apptainer/apptainer/releases/download/v1.4.5/apptainer_1.4.5_amd64.deb
sluice_apptainer_sha256: 70f19af846501acfbc2e42e7cfeee9ee11ddbbfa1c3502d0d99cde34e8e0af05
sluice_ondemand_url: https://apt.osc.edu/ondemand/4.0/ondemand-release-web_4.0.0-{{ here.codename }}_all.deb
sluice_ondemand_sha256: ""
