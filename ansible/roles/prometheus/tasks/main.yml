- name: Starting the hosts' exporters
  ansible.builtin.systemd: {name: prometheus-node-exporter, state: started, enabled: true}

- when: is_metric_host
  block:
    - name: Installing Slurm's exporter and the alerts
      ansible.builtin.copy: {src: "{{ item.key }}", dest: "{{ item.value }}", mode: "644"}
      loop:
        - {key: sluice-exporter, value: /usr/local/lib/sluice-exporter}
        - {key: "{{ playbook_dir }}/../monitoring/alerts.yml", value: /etc/prometheus/sluice-alerts.yml}
      register: prometheus_files

    - name: Configuring Prometheus
      ansible.builtin.template: {src: "{{ item.key }}.j2", dest: "{{ item.value }}", mode: "644"}
      loop:
        - {key: prometheus.yml, value: /etc/prometheus/prometheus.yml}
        - {key: defaults, value: /etc/default/prometheus}
        - {key: exporter.service, value: /etc/systemd/system/sluice-exporter.service}
      register: prometheus_configuration

    - name: Starting Prometheus
      ansible.builtin.systemd:
        name: "{{ item }}"
        state: "{{ 'restarted' if prometheus_files is changed or prometheus_configuration is changed else 'started' }}"
        daemon_reload: "{{ prometheus_configuration is changed }}"
        enabled: true
      loop: [sluice-exporter, prometheus]
