- when: is_metric_host
  block:
    - ansible.builtin.include_role: {name: release}
      vars: {release_names: [grafana]}

    - name: Making Grafana's password
      ansible.builtin.shell:
        cmd: od -An -N18 -tx1 /dev/urandom | tr -d ' \n' | install -o grafana -m 400 /dev/stdin /etc/grafana/admin.password
        creates: /etc/grafana/admin.password

    - name: Installing the dashboard
      ansible.builtin.copy:
        src: "{{ playbook_dir }}/../monitoring/dashboard.json"
        dest: /etc/grafana/dashboards/
        mode: "644"
        directory_mode: "755"

    - name: Configuring Grafana
      ansible.builtin.template: {src: "{{ item.key }}.j2", dest: "/etc/grafana/{{ item.value }}", group: grafana, mode: "640"}
      loop:
        - {key: grafana.ini, value: grafana.ini}
        - {key: datasource.yml, value: provisioning/datasources/sluice.yml}
        - {key: dashboards.yml, value: provisioning/dashboards/sluice.yml}

    - name: Starting Grafana
      sluice_service:
        name: grafana-server
        files:
          - /var/cache/sluice/grafana.deb
          - /etc/grafana/grafana.ini
          - /etc/grafana/provisioning/datasources/sluice.yml
          - /etc/grafana/provisioning/dashboards/sluice.yml
