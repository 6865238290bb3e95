- name: Configuring MariaDB
  ansible.builtin.copy:
    dest: /etc/mysql/mariadb.conf.d/60-sluice.cnf
    mode: "644"
    content: |
      {{ banner }}
      [mysqld]
      innodb_buffer_pool_size = {{ [[here.memory // 16, 128] | max, 4096] | min }}M
      innodb_lock_wait_timeout = 900

- name: Starting MariaDB
  sluice_service:
    name: mariadb
    files: [/etc/mysql/mariadb.conf.d/60-sluice.cnf]

# The password is kept in slurmdbd.conf alone, and is on no command line.
- name: Making the accounting database
  ansible.builtin.shell: |
    set -e
    password=$(sed -n 's/^StoragePass=//p' /etc/slurm/slurmdbd.conf 2>/dev/null || true)
    if [ -n "$password" ] && MYSQL_PWD=$password mariadb --no-defaults --user=slurm --execute='DO 1' slurm_acct_db; then
      echo "$password"
      exit
    fi
    password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    mariadb <<SQL
    CREATE DATABASE IF NOT EXISTS slurm_acct_db;
    CREATE OR REPLACE USER slurm@localhost IDENTIFIED BY '$password';
    GRANT ALL ON slurm_acct_db.* TO slurm@localhost;
    SQL
    printf '%s\n' "$password" changed
  register: database
  changed_when: database.stdout_lines[-1:] == ['changed']
  no_log: true

- name: Configuring accounting
  ansible.builtin.template: {src: slurmdbd.conf.j2, dest: /etc/slurm/slurmdbd.conf, owner: slurm, group: slurm, mode: "600"}
  no_log: true

- name: Starting accounting
  sluice_service:
    name: slurmdbd
    files: [/etc/slurm/slurmdbd.conf]

# A controller cannot start for the first time without it.
- name: Waiting for accounting
  tags: slow
  ansible.builtin.wait_for: {host: "{{ here.address }}", port: 6819, timeout: 120}
