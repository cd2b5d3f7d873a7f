# The guest's first process. The test has put the values of $sandbox, $shares, $modules, $lastgasp and $systemd above.
set -eu
export PATH=/usr/sbin:/usr/bin

mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
mount --mkdir -t tmpfs none /dev/shm
mount --mkdir -t devpts none /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up

# share TAG FOLDER OPTIONS
share() { mount --mkdir -t 9p -o "trans=virtio,msize=512000,$3" "$1" "$2"; }
for index in "${!shares[@]}"; do share "share$index" "${shares[index]}" ro,cache=loose; done
share sandbox "$sandbox" cache=mmap
mount --mkdir --bind "$modules" /lib/modules
ln -s "$lastgasp" /usr/local/bin/
# The checkout and the runtimes may be in root's home.
chmod 755 /root

id=1000
for user in ada bob; do
    echo "$user:*:$id:$id::/home/$user:/bin/bash" >>/etc/passwd
    echo "$user:*:$id:" >>/etc/group
    install -d -m 700 -o $id -g $id /home/$user
    ((id++))
done

$systemd || exec bash /control/serve

cat >/etc/systemd/system/tests.service <<'END'
[Unit]
Requires=basic.target
After=basic.target
[Service]
ExecStart=/bin/bash /control/serve
END
systemd-machine-id-setup
exec /lib/systemd/systemd --unit=tests.service
