package versions

// Latest gives way to command.LatestVersion and LatestFormat.
const Latest = LatestFormat
