# Summarises logs: subroutines, hashes, regular expressions, sorting and formatting.
use strict;
use warnings;

sub add {
    my ($user, $status, $size) = @_;
    push @{ $user->{sizes} }, $size;
    $user->{errors}++ if $status >= 400;
}

for my $path (@ARGV) {
    my (%users, %words);
    open my $lines, '<', $path or die "$path: $!";
    while (<$lines>) {
        my ($name, $page, $status, $size, $message) = m{^(\w+) /(\w+)/\d+ (\d+) (\d+) (.*)} or next;
        add($users{$name} //= { errors => 0 }, $status, $size);
        $message =~ s/([aeiou])\1/$1/g;
        $words{ ucfirst $_ }++ for split ' ', $message;
    }
    for my $name (sort keys %users) {
        my $total = 0;
        $total += $_ for @{ $users{$name}{sizes} };
        printf "%s %.1f %d\n", $name, $total / @{ $users{$name}{sizes} }, $users{$name}{errors};
    }
    print "$_ $words{$_}\n" for sort { $words{$b} <=> $words{$a} or $a cmp $b } keys %words;
}
