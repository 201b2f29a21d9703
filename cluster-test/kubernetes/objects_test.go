package kubernetes

import (
	"fmt"
	"slices"
)

// These are the parts of Kubernetes's objects that the tests read.

type list[T pod | service] struct{ Items []T }

type metadata struct {
	Name, UID                  string
	Labels                     map[string]string
	DeletionTimestamp          string
	DeletionGracePeriodSeconds int
}

// A dataObject is a Secret, or with no data a PersistentVolumeClaim.
type dataObject struct {
	Metadata metadata
	Data     map[string][]byte
}

type configMap struct{ Data map[string]string }

type service struct {
	Metadata metadata
	Spec     struct {
		ClusterIP                string
		Selector                 map[string]string
		PublishNotReadyAddresses bool
	}
}

func (s service) selects(p pod) bool {
	for label, value := range s.Spec.Selector {
		if p.Metadata.Labels[label] != value {
			return false
		}
	}
	return true
}

type pod struct {
	Metadata metadata
	Spec     struct {
		Hostname, Subdomain, RestartPolicy string
		SecurityContext                    struct{ RunAsUser, RunAsGroup, FSGroup int }
		InitContainers, Containers         []container
		Volumes                            []volume
	}
	Status podStatus
}

type podStatus struct {
	Phase      string      `json:"phase"`
	PodIP      string      `json:"podIP"`
	Conditions []condition `json:"conditions"`
}

type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

func (p pod) isReady() bool {
	return p.Metadata.DeletionTimestamp == "" &&
		slices.ContainsFunc(p.Status.Conditions, func(c condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// addr returns the address of a named port.
func (p pod) addr(port string) (string, error) {
	if p.Status.PodIP == "" {
		return "", fmt.Errorf("%s has no address", p.Metadata.Name)
	}
	return fmt.Sprint(p.Status.PodIP, ":", p.Spec.Containers[0].port(port)), nil
}

type container struct {
	Image         string
	Command, Args []string
	Env           []variable
	Ports         []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts []struct {
		Name, MountPath, SubPath string
		ReadOnly                 bool
	}
	Resources       struct{ Limits struct{ Memory string } }
	SecurityContext struct {
		ReadOnlyRootFilesystem, AllowPrivilegeEscalation bool
		Capabilities                                     struct{ Drop []string }
	}
	StartupProbe, LivenessProbe, ReadinessProbe *probe
	Lifecycle                                   struct {
		PreStop struct{ Sleep struct{ Seconds int } }
	}
}

// port returns the number of a named port, or 0.
func (c container) port(name string) int {
	for _, port := range c.Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}

type variable struct {
	Name, Value string
	ValueFrom   *struct {
		FieldRef        struct{ FieldPath string }
		ConfigMapKeyRef struct {
			Name, Key string
			Optional  bool
		}
	}
}

type probe struct {
	HTTPGet                                         struct{ Path, Port string }
	PeriodSeconds, TimeoutSeconds, FailureThreshold int
}

type volume struct {
	Name                  string
	PersistentVolumeClaim *struct{ ClaimName string }
	Secret                *secretVolume
}

type secretVolume struct {
	SecretName  string
	DefaultMode uint32
	Items       []struct{ Key, Path string }
}
