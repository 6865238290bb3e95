- name: Starting the hosts' exporters
  ansible.builtin.systemd: {name: prometheus-node-exporter, state: started, enabled: true}

- when: is_metric_host
  block:
    - name: Installing Slurm's exporter and the alerts
      ansible.builtin.copy: {src: "{{ item.key }}", dest: "{{ item.value }}", mode: "644"}
      loop:
        - {key: sluice-exporter, value: /usr/local/lib/sluice-exporter}
        - {key: "{{ playbook_dir }}/../monitoring/alerts.yml", value: /etc/prometheus/sluice-alerts.yml}

    - name: Configuring Prometheus
      ansible.builtin.template: {src: "{{ item.key }}.j2", dest: "{{ item.value }}", mode: "644"}
      loop:
        - {key: prometheus.yml, value: /etc/prometheus/prometheus.yml}
        - {key: defaults, value: /etc/default/prometheus}
        - {key: exporter.service, value: /etc/systemd/system/sluice-exporter.service}

    - name: Starting Slurm's exporter
      sluice_service:
        name: sluice-exporter
        files: [/usr/local/lib/sluice-exporter, /etc/systemd/system/sluice-exporter.service]

    - name: Starting Prometheus
      sluice_service:
        name: prometheus
        files: [/etc/prometheus/prometheus.yml, /etc/prometheus/sluice-alerts.yml, /etc/default/prometheus]
