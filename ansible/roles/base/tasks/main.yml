- name: Installing any missing packages, which may take minutes
  tags: slow
  ansible.builtin.apt:
    name: "{{ here.missing }}"
    update_cache: true
    install_recommends: false
    lock_timeout: 600
    # No service starts before it is configured.
    policy_rc_d: 101
  when: here.missing | length > 0

- name: Naming the hosts to each other
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} sluice"
    block: |
      {% for host in site.hosts %}
      {{ host.address }} {{ host.name }}
      {% endfor %}

# A program that listens at its host's name must be reachable from other nodes.
- name: Taking each host's name off the loopback
  ansible.builtin.replace:
    path: /etc/hosts
    regexp: '^127\.0\.1\.1(?=\s)'
    replace: "{{ here.address }}"
