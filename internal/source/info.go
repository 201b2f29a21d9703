package source

import (
	"context"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// infoSections is a reply to INFO: the fields of each section, by their names.
type infoSections map[string]map[string]string

func askInfo(ctx context.Context, o redis.Options) (infoSections, error) {
	client, disconnect := Connect(ctx, o)
	defer disconnect()
	info, err := client.InfoMap(ctx).Result()
	if err != nil {
		return nil, askFailed(ctx, o.Addr, err)
	}
	return info, nil
}

func (info infoSections) kind() Kind {
	_, watches := info["Sentinel"]
	_, hasKeys := info["Keyspace"] // a Tenure node has both sections
	switch {
	case watches && !hasKeys:
		return Sentinel
	case info["Cluster"]["cluster_enabled"] == "1":
		return Cluster
	}
	return Standalone
}

// predatesRedis7 reports whether the server's redis_version is below 7. That of Valkey never is.
func (info infoSections) predatesRedis7() bool {
	major, _, _ := strings.Cut(info["Server"]["redis_version"], ".")
	n, err := strconv.Atoi(major)
	return err == nil && n < 7
}
