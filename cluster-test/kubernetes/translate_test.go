package kubernetes

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"
)

// A translator turns a pod into the arguments of `docker run`. It refuses what it would get wrong.
type translator struct {
	namespace
	dir string // holds the volumes
	pod pod
}

func (t translator) dockerArgs() ([]string, error) {
	c, ids := t.pod.Spec.Containers[0], t.pod.Spec.SecurityContext
	if len(t.pod.Spec.Containers) > 1 || len(c.Command) > 0 {
		return nil, errors.New("only one container, with the image's entry point, is supported")
	}
	args := []string{
		"--no-healthcheck", fmt.Sprint("--read-only=", c.SecurityContext.ReadOnlyRootFilesystem),
		fmt.Sprint("--security-opt=no-new-privileges:", !c.SecurityContext.AllowPrivilegeEscalation),
	}
	if ids.RunAsUser != 0 {
		args = append(args, fmt.Sprintf("--user=%d:%d", ids.RunAsUser, ids.RunAsGroup), fmt.Sprint("--group-add=", ids.FSGroup))
	}
	for _, capability := range c.SecurityContext.Capabilities.Drop {
		args = append(args, "--cap-drop="+capability)
	}
	if limit, err := humanize.ParseBytes(c.Resources.Limits.Memory); err == nil {
		args = append(args, fmt.Sprint("--memory=", limit))
	}
	env, envErr := t.environment()
	for name, value := range env {
		args = append(args, "--env="+name+"="+value)
	}
	mounts, mountErr := t.mounts()
	args = slices.Concat(args, mounts, []string{c.Image})
	for _, arg := range c.Args {
		args = append(args, expand(arg, env))
	}
	return args, errors.Join(envErr, mountErr)
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

// expand replaces each $(NAME) that is defined.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if value, defined := env[ref[2:len(ref)-1]]; defined {
			return value
		}
		return ref
	})
}

func (t translator) environment() (map[string]string, error) {
	env := map[string]string{}
	for _, v := range t.pod.Spec.Containers[0].Env {
		switch {
		case v.ValueFrom == nil:
			env[v.Name] = expand(v.Value, env)
		case v.ValueFrom.FieldRef.FieldPath == "metadata.name":
			env[v.Name] = t.pod.Metadata.Name
		case v.ValueFrom.ConfigMapKeyRef.Name != "":
			source, err := get[configMap](t.namespace, "configmaps/"+v.ValueFrom.ConfigMapKeyRef.Name)
			if err != nil && (!errors.Is(err, errNotFound) || !v.ValueFrom.ConfigMapKeyRef.Optional) {
				return nil, err
			}
			if value, defined := source.Data[v.ValueFrom.ConfigMapKeyRef.Key]; defined {
				env[v.Name] = value
			}
		default:
			return nil, fmt.Errorf("the source of %s is not supported", v.Name)
		}
	}
	return env, nil
}

// mounts creates the pod's volumes, or brings them up to date. If a source is missing, the error is errNotFound.
func (t translator) mounts() (args []string, _ error) {
	for _, mount := range t.pod.Spec.Containers[0].VolumeMounts {
		v := t.pod.Spec.Volumes[slices.IndexFunc(t.pod.Spec.Volumes, func(v volume) bool { return v.Name == mount.Name })]
		dir, err := filepath.Join(t.dir, t.pod.Metadata.UID+"-"+v.Name), fmt.Errorf("the volume %s is not supported", v.Name)
		switch {
		case mount.SubPath != "":
		case v.PersistentVolumeClaim != nil:
			dir, err = t.claim(v.PersistentVolumeClaim.ClaimName)
		case v.Secret != nil:
			err = t.writeSecret(dir, v.Secret)
		case strings.HasPrefix(v.Name, "kube-api-access-") && t.pod.Metadata.Labels["run"] != "":
			continue // only a pod of `kubectl run` may ask for a token
		}
		if err != nil {
			return nil, err
		}
		args = append(args, fmt.Sprintf("--mount=type=bind,source=%s,target=%s,readonly=%t", dir, mount.MountPath, mount.ReadOnly))
	}
	return args, nil
}

// claim returns a claim's directory. A new one is like a fresh file system, which belongs to root and the pod's fsGroup.
func (t translator) claim(name string) (string, error) {
	claim, err := get[dataObject](t.namespace, "persistentvolumeclaims/"+name)
	if err != nil {
		return "", err
	}
	if claim.Metadata.DeletionTimestamp != "" {
		return "", fmt.Errorf("%s is being deleted: %w", name, errNotFound)
	}
	dir := filepath.Join(t.dir, claim.Metadata.UID)
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return dir, nil
	}
	return dir, errors.Join(os.Mkdir(dir+"/lost+found", 0o700), os.Chown(dir, 0, t.pod.Spec.SecurityContext.FSGroup), os.Chmod(dir, 0o775|fs.ModeSetgid))
}

func (t translator) writeSecret(dir string, v *secretVolume) error {
	secret, err := get[dataObject](t.namespace, "secrets/"+v.SecretName)
	if err != nil {
		return err
	}
	files := secret.Data
	if len(v.Items) > 0 {
		files = map[string][]byte{}
		for _, item := range v.Items {
			if files[item.Path] = secret.Data[item.Key]; files[item.Path] == nil {
				return fmt.Errorf("the Secret %s has no key %s", v.SecretName, item.Key)
			}
		}
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if old, _ := os.ReadFile(path); !bytes.Equal(old, content) {
			if err := replaceFile(path, content, fs.FileMode(v.DefaultMode), t.pod.Spec.SecurityContext.FSGroup); err != nil {
				return err
			}
		}
	}
	return nil
}

func replaceFile(path string, content []byte, mode fs.FileMode, group int) error {
	file, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chown(0, group), file.CloseAtomicallyReplace())
}
