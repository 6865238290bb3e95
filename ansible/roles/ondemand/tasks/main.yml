- when: inventory_hostname == members.login[0]
  block:
    # The release holds the address and the key of the makers' repository for one series.
    - ansible.builtin.include_role: {name: release}
      vars: {release_names: [ondemand]}

    - name: Installing Open OnDemand
      tags: slow
      ansible.builtin.apt: {name: ondemand, update_cache: true, lock_timeout: 600, policy_rc_d: 101}

    - name: Making Open OnDemand's folder of clusters
      ansible.builtin.file: {path: /etc/ood/config/clusters.d, state: directory, mode: "755"}

    - name: Telling Open OnDemand of the cluster
      ansible.builtin.copy:
        dest: /etc/ood/config/clusters.d/{{ sluice_cluster }}.yml
        mode: "644"
        content: |
          {{ banner }}
          v2:
            metadata: {title: "{{ sluice_cluster }}"}
            login: {host: "{{ here.name }}"}
            job: {adapter: slurm, bin: /usr/bin, conf: /etc/slurm/slurm.conf}

    # It may hold a client secret.
    - name: Configuring Open OnDemand's portal
      ansible.builtin.copy:
        dest: /etc/ood/config/ood_portal.yml
        mode: "600"
        content: "{{ banner }}\n{{ sluice_ondemand_portal | to_nice_yaml }}"
      no_log: true

    - name: Generating Open OnDemand's site
      ansible.builtin.command: /opt/ood/ood-portal-generator/sbin/update_ood_portal --force
      register: portal_generation
      changed_when: "'Generating new' in portal_generation.stdout"

    - name: Starting Open OnDemand
      sluice_service:
        name: apache2
        files:
          - /etc/ood/config/ood_portal.yml
          - /etc/apache2/sites-available/ood-portal.conf
