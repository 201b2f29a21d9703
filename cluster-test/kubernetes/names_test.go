package kubernetes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// hostsSize is the fixed size of a hosts file. It is replaced by one write, so that no container reads it empty.
const hostsSize = 4096

// A nameService stands in for the cluster's DNS, with files that every container mounts. Go caches a hosts file for 5 s,
// so that nodes meet stale addresses, as they would with CoreDNS.
type nameService struct {
	namespace
	dir string
}

func (n nameService) create() error {
	// A name that is not in the hosts file is asked of the container's own loopback, where nothing listens.
	resolver := filepath.Join(n.dir, "resolv.conf")
	hosts := filepath.Join(n.dir, "hosts")
	return errors.Join(os.WriteFile(resolver, []byte("nameserver 127.0.0.1\n"), 0o644), os.Chmod(resolver, 0o644),
		os.WriteFile(hosts, nil, 0o644), os.Chmod(hosts, 0o644))
}

func (n nameService) dockerArgs() []string {
	return []string{"--volume=" + n.dir + "/hosts:/etc/hosts:ro", "--volume=" + n.dir + "/resolv.conf:/etc/resolv.conf:ro"}
}

// publish gives the pods the names that the Services define.
func (n nameService) publish(pods []pod) error {
	services, err := get[list[service]](n.namespace, "services")
	if err != nil {
		return err
	}
	var hosts strings.Builder
	for _, s := range services.Items {
		host := s.Metadata.Name + "." + n.domain()
		for _, p := range pods {
			if !s.selects(p) || p.Status.PodIP == "" || !p.isReady() && !s.Spec.PublishNotReadyAddresses {
				continue
			}
			fmt.Fprintln(&hosts, p.Status.PodIP, host)
			if s.Spec.ClusterIP == "None" && p.Spec.Subdomain == s.Metadata.Name {
				fmt.Fprintln(&hosts, p.Status.PodIP, p.Spec.Hostname+"."+host)
			}
		}
	}
	file, err := os.OpenFile(filepath.Join(n.dir, "hosts"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%-*s", hostsSize, hosts.String())
	return errors.Join(err, file.Close())
}
