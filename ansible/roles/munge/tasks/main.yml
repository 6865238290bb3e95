# The package has made a random key on each host. The first controller's becomes the cluster's.
- name: Reading munge's key
  ansible.builtin.slurp:
    src: /etc/munge/munge.key
  delegate_to: "{{ members.controller[0] }}"
  run_once: true
  register: munge_key
  no_log: true

# The copy module would spoil bytes that are not text, and leave the key in a file on the way.
- name: Sharing munge's key
  ansible.builtin.shell:
    cmd: |
      set -e
      umask 077
      cd /etc/munge
      base64 -d >munge.key.new
      if cmp -s munge.key.new munge.key; then
        rm munge.key.new
      else
        chown munge: munge.key.new
        mv munge.key.new munge.key
        echo changed
      fi
    stdin: "{{ munge_key.content }}"
  register: munge_sharing
  changed_when: munge_sharing.stdout == 'changed'
  no_log: true

- name: Starting munge
  sluice_service: {name: munge, files: [/etc/munge/munge.key]}
