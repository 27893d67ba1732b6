# What `stormbridge merge` may share. Replace `unknown` where you know the class, and run it again.
#   pure        a bolt whose input alone decides its output, and that does nothing else
#   idempotent  a bolt or a sink whose writes are as good done once as once for each job
#   broadcast   a spout of which every running copy gets the whole feed
#   grouped     a Kafka spout; all jobs may go on from the offsets of one job's consumer group
#   apart       never shared
# Each word also says that the class knows no component's id but from its arguments. All but `apart` say that no
# receiver changes the objects that it emits. JOB.ID in place of a class vouches for one operator.

# KEY: JOB gives all jobs that job's value of a setting in which they differ.
settings:

# JOB.ID: keep, if code depends on that id; JOB.ID: free, if the merge keeps an id that nothing needs.
names:

# JOB.ID: keep, for the spout whose consumer group a `grouped` one goes on with.
offsets:

classes:
